package settings

// Release is hpclog's version. hpclog.h has the same numbers.
const Release = "0.3.0"
