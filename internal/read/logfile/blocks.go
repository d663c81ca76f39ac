package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/hpclog/hpclog/internal/sink/hlog"
)

// blocks is the state of a scanner in a binary log.
type blocks struct {
	binary  bool
	decoder hlog.Decoder
	inBlock bool
	damaged bool // the scanner is inside a damaged stretch that is already counted
	newer   int  // a format version that this release does not know
	// The last block's stream, and where that begins.
	stream       uint32
	streamOffset int64
}

func (s *Scanner) nextInBlocks(e *Entry) error {
	for {
		if s.inBlock {
			err := s.decoder.Next(&e.event)
			if err == nil && s.in.offset <= s.known {
				continue
			} else if err == nil {
				e.fromEvent()
				return nil
			}
			if s.inBlock = false; errors.Is(err, hlog.ErrEntry) && s.skipped.cutFiles == 0 {
				s.skipped.blocks++
			}
		}
		if err := s.beginBlock(); err != nil {
			return err
		}
	}
}

// beginBlock starts decoding the block at the front of the window, or skips toward the next good one.
func (s *Scanner) beginBlock() error {
	in := &s.in
	if err := in.need(hlog.HeaderBytes); err != nil {
		if errors.Is(err, io.EOF) && len(in.take(len(in.data))) > 0 && !s.damaged {
			s.skipped.cutFiles = 1
		}
		return err
	}
	if !s.damaged && (hasAt(in.data, 0, "[hpclog][") || hasAt(in.data, 0, `{"time":"`)) {
		s.binary = false
		return errOtherFormat
	}
	if !hasAt(in.data, 0, hlog.Magic) {
		s.passOver("no block starts here")
		return nil
	}
	header := hlog.ParseHeader(in.data)
	if header.Version > hlog.Version && !s.damaged { // inside a damaged stretch, the magic may occur by chance
		s.newer = header.Version
	}
	if header.Payload > hlog.MaxPayload {
		s.passOver(fmt.Sprintf("length %d exceeds the limit of %d", header.Payload, hlog.MaxPayload))
		return nil
	}
	size := hlog.HeaderBytes + header.Payload
	err := in.need(size)
	switch {
	case errors.Is(err, ErrPending):
		return err
	case err == nil && hlog.Intact(in.data[:size]) && header.Version > hlog.Version:
		s.newer, in.data, in.ended = header.Version, nil, io.EOF
		return io.EOF
	case header.Version < 1 || header.Version > hlog.Version:
		s.passOver("unknown version")
	case err == nil && hlog.Intact(in.data[:size]):
		if header.Stream != s.stream {
			s.stream, s.streamOffset = header.Stream, in.offset
		}
		s.decoder.Begin(in.take(size))
		s.inBlock, s.damaged = true, false
	case err != nil && !bytes.Contains(in.data[1:], []byte(hlog.Magic)):
		// A truncated block cannot be checked against its checksum, but its
		// complete records are worth having.
		s.decoder.Begin(in.take(len(in.data)))
		s.inBlock, s.skipped.cutFiles = true, 1
	default:
		s.passOver("wrong checksum")
	}
	return nil
}

func (s *Scanner) passOver(why string) {
	in := &s.in
	if !s.damaged || hasAt(in.data, 0, hlog.Magic) {
		s.skipped.blocks++
		s.note(fmt.Sprintf("block at offset %d: %s", in.offset, why))
	}
	s.damaged = true
	if at := bytes.Index(in.data[1:], []byte(hlog.Magic)); at >= 0 {
		in.take(1 + at)
	} else {
		in.take(len(in.data) - len(hlog.Magic) + 1)
	}
}
