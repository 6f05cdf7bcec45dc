# Builds the chat page, which needs Node 22.17 or later. npm lies beside node.
conda: [nodejs=22.22.3]
tools:
  node: {path: bin/node, version: 22.22.3}
