# Where `helpers: fetch` finds each helper. {platform} is {arch}-{os}; {exe} is .exe on Windows.
featcode: https://github.com/angt/featcode/releases/download/v9/{platform}-featcode{exe}
unzstd: https://github.com/angt/unzstd/releases/latest/download/{platform}-unzstd{exe}
