package judge

import "fmt"

// findTypeClashes finds the messages that were sent as one type and received as another. It needs both calls, with their numbers.
func (in *inquiry) findTypeClashes() {
	for _, m := range in.launch.Clashes {
		in.find(Finding{
			Kind: "mismatch", weight: cause, Ranks: m.Ranks, Place: m.Received.At.Place, Details: detailsOf(&m.Message), time: in.rank(m.To).Correct(m.Received.Time),
			Summary: fmt.Sprintf("rank %d sent %s%s, and rank %d received it as %s%s (tag %d on %s)", m.From, m.Sent.At.Type, m.Sent.At.Where(),
				m.To, m.Received.At.Type, m.Received.At.Where(), m.Tag, in.communicator(m.Comm)),
		})
	}
}
