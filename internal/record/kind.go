package record

// Kind says what one of hpclog's own records means, so that nobody has to
// recognise its message. It belongs to the call site, and costs a record nothing.
//
// Journals hold the number, and log files the name.
type Kind uint8

// The kinds. C has them as J_RECORD_*.
const (
	KindPlain            Kind = iota // an ordinary record of the program
	KindChannel                      // has no records: the site only says that its channel exists
	KindFault                        // a signal arrived, and the program's handler may yet recover
	KindFaultFatal                   // the thread's last fault ends the process
	KindFaultRecovered               // the thread's last fault was handled
	KindPanic                        // a Go panic, or an exception that ends a PyTorch script
	KindAllocated                    // a block of memory was allocated
	KindFreed                        // a block of memory is about to be freed
	KindAllocationFailed             // there was no memory for a block
	KindLedgerGap                    // some allocations or frees are not logged; the message may say why
	KindLoadBegun                    // the loader looks for a library
	KindLoadDone                     // the loader has found all that the library needs
	KindLoadUndone                   // the loader has unloaded the library again
	KindLoadRefused                  // hpclog_dlopen has an error from the loader
	KindGroup                        // the members of an MPI communicator
	KindGroupFreed                   // the communicator is gone
	KindStart                        // heads each file of a process
	KindEnd                          // closes the file of a process
	KindLoss                         // records were lost
	KindHeldBack                     // counts the calls that a rate-limited statement suppressed after its last record
	KindFlightBegin                  // the records of the flight recorder follow
	KindFlightEnd                    // ends the records of the flight recorder
	KindCrash                        // how a process died
	KindCall                         // a call of MPI or PyTorch that has returned or failed
	KindCollectiveStart              // MPI_Start has started a persistent collective
	KindCallState                    // the call of MPI, PyTorch or a GPU that a thread is in, or has left last
	KindBadFree                      // a double free, or one of an unknown block
	KindMemoryTotal                  // all that is live in one memory space
	KindLeak                         // the blocks of one call site that are live at exit
	KindLiveBlocks                   // like KindLeak, but before exit, or when some allocations or frees were not logged
	KindLoadFailed                   // why a library did not load
	KindOutput                       // a line that the program wrote to stdout or stderr
	KindLeaving                      // the raw stack of a thread that calls MPI_Abort, or exit with a failure
	KindStack                        // where some threads of the process are
	KindOpenRequest                  // MPI requests of one call site that nothing had completed at MPI_Finalize
	KindCallsMissed                  // some of the rank's calls for messages or requests are not logged
	KindTimeInMPI                    // how long the rank spent in MPI calls altogether
	KindSignal                       // hpclog run has got a signal
	KindOrphaned                     // the launcher has ended before the process
	KindReaped                       // the process has learnt how its child ended, which it had not signalled
	KindChildFailed                  // the same for users, or for a child that its parent has not asked about
	KindStall                        // the process and those below it show no progress, or do so again
	KindCause                        // a line of output that a pattern of causes matches
	KindOddNumber                    // the first NaN or infinity in the output, or its end
	KindSetup                        // the machine and the environment of a launch on one node
	KindUse                          // what a rank has used of the machine so far
	KindLimits                       // the limits of a process that fails
	KindExhausted                    // something has run out
	KindLibrary                      // the version of the MPI library
	KindHoard                        // many handles of MPI are alive, and most of them are from this place
	KindBadLayout                    // a count or a displacement of the next call is negative, or has overflowed
	KindQuote                        // the line of a KindCause or a KindOddNumber, where it is private
	KindShadowed                     // another PMPI tool gets the program's calls before the layer does
	KindOutcome                      // how a job under a site's switch has ended
	KindContext                      // all fields of the thread's context, which has changed
)

// kindNames names the kinds that reach outputs. The other kinds are only for the drain's observers.
var kindNames = [256]string{
	KindStart: "start", KindEnd: "end", KindLoss: "loss", KindHeldBack: "held_back",
	KindFlightBegin: "flight_begin", KindFlightEnd: "flight_end", KindCrash: "crash",
	KindCall: "call", KindCollectiveStart: "collective_start", KindCallState: "call_state", KindGroup: "communicator",
	KindAllocated: "alloc", KindFreed: "free", KindAllocationFailed: "alloc_failed", KindBadFree: "bad_free",
	KindMemoryTotal: "memory_total", KindLeak: "leak", KindLiveBlocks: "live_blocks", KindLoadFailed: "load_failed",
	KindOutput: "output", KindStack: "stack", KindOpenRequest: "open_request", KindCallsMissed: "calls_missed",
	KindTimeInMPI: "time_in_mpi", KindSignal: "signal", KindOrphaned: "orphaned",
	KindChildFailed: "child_failed", KindStall: "stall", KindCause: "cause", KindOddNumber: "odd_number",
	KindSetup: "setup", KindUse: "use", KindLimits: "limits", KindExhausted: "exhausted",
	KindLibrary: "library", KindHoard: "hoard", KindBadLayout: "bad_layout", KindQuote: "quote",
	KindShadowed: "shadowed", KindOutcome: "outcome",
}

var kindsByName = func() map[string]Kind {
	kinds := map[string]Kind{}
	for kind, name := range kindNames {
		if name != "" {
			kinds[name] = Kind(kind)
		}
	}
	return kinds
}()

// Name returns what log files store. It is empty for KindPlain.
func (k Kind) Name() string { return kindNames[k] }

// ForUsers reports whether outputs get records of this kind.
func (k Kind) ForUsers() bool { return k == KindPlain || kindNames[k] != "" }

// IsPrinted reports whether the message is from the program's output.
func (k Kind) IsPrinted() bool { return k == KindOutput || k == KindQuote }

// EndsProcess reports whether the process is about to die after a record of this kind.
func (k Kind) EndsProcess() bool { return k == KindFaultFatal || k == KindPanic }

// TellsOfTrouble reports whether an observer makes such a record of a thread that has died or may be stuck.
func (k Kind) TellsOfTrouble() bool { return k == KindCrash || k == KindCallState || k == KindStall }

// IsAwaited reports whether the writer may wait for what observers make of such a record.
func (k Kind) IsAwaited() bool {
	return k.EndsProcess() || k == KindLeaving || k == KindAllocationFailed || k == KindLoadBegun || k == KindLoadRefused
}

// KindNamed is the inverse of Name. It returns KindPlain for a name that this release does not know.
func KindNamed(name string) Kind { return kindsByName[name] }

// KindSet is a bit set of kinds. Only the first 64 kinds fit.
type KindSet uint64

// SetOf returns the set of these kinds.
func SetOf(kinds ...Kind) (set KindSet) {
	for _, kind := range kinds {
		set |= 1 << kind
	}
	return set
}

// Has reports whether kind is in the set.
func (s KindSet) Has(kind Kind) bool { return s>>kind&1 != 0 }
