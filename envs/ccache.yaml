conda: [ccache=4.14]
tools:
  ccache: {path: bin/ccache, version: "4.14"}
