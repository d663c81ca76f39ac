repo:
  namespace: hpclog
  api: v2.0
