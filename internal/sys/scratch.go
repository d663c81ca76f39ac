package sys

import "os"

// Scratch is a temporary file that loses its name at once, where the system allows that, so that a kill leaves nothing.
type Scratch struct{ *os.File }

// NewScratch makes one in the folder for temporary files.
func NewScratch(purpose string) (*Scratch, error) {
	file, err := os.CreateTemp("", "hpclog-"+purpose)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(file.Name())
	return &Scratch{file}, nil
}

// Discard closes and removes the file.
func (s *Scratch) Discard() {
	_ = s.Close()
	_ = os.Remove(s.Name())
}
