wheels: [ninja==1.13.2]
tools:
  ninja: {path: bin/ninja, version: 1.13.2}
