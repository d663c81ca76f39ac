package record

// The keys of KindSetup by which two runs are compared.
const (
	// LibrariesKey has a line for the program and each library that it is linked to: its name, "=", and its file.
	LibrariesKey = "libraries"
	// CapturedKey names the streams whose lines are all written.
	CapturedKey = "captured"
)
