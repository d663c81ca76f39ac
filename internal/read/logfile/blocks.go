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

	jobs jobs
	// halted is why no further block can be begun for now. It waits its turn behind the jobs.
	halted error
}

func (s *Scanner) nextInBlocks(e *Entry) error {
	for {
		switch {
		case s.jobs.next(e, s.reading.Joins):
			return nil
		case !s.inBlock && s.halted == nil && s.jobs.hasRoom(s.reading):
			if s.halted = s.beginBlock(); !s.goesOn() {
				s.halted = io.EOF
			}
		case s.jobs.advance(s.reading, &s.skipped):
		case s.inBlock:
			err := s.decoder.Next(&e.event)
			if err == nil && s.in.offset > s.known {
				e.fromEvent()
				return nil
			}
			if s.inBlock = err == nil; errors.Is(err, hlog.ErrEntry) && s.skipped.cutFiles == 0 {
				s.skipped.blocks++
			}
		default:
			err := s.halted
			s.halted, s.binary = nil, !errors.Is(err, errOtherFormat)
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
	if header.HasIndex() && header.Version <= hlog.Version {
		if sealed, err := s.beginIfSealed(header, size); sealed || err != nil {
			return err
		}
	}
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
		s.enterStream(header)
		s.decoder.Begin(in.take(size), nil)
		s.inBlock = true
	case err != nil && !bytes.Contains(in.data[1:], []byte(hlog.Magic)):
		// A truncated block cannot be checked against its checksum, but its
		// complete records are worth having.
		s.decoder.Begin(in.take(len(in.data)), nil)
		s.inBlock, s.skipped.cutFiles = true, 1
	default:
		s.passOver("wrong checksum")
	}
	return nil
}

func (s *Scanner) enterStream(header hlog.Header) {
	if s.damaged = false; header.Stream != s.stream {
		s.stream, s.streamOffset = header.Stream, s.in.offset
	}
}

// beginIfSealed takes a block whose index is sound. It reads no more of one that the query does not want.
func (s *Scanner) beginIfSealed(header hlog.Header, size int) (sealed bool, _ error) {
	in, asks := &s.in, s.reading.Query != nil && s.found
	pending := func(err error) error {
		if errors.Is(err, ErrPending) {
			return err
		}
		return nil
	}
	if err := in.need(hlog.HeaderBytes + hlog.SealBytes); err != nil {
		return false, pending(err)
	}
	front := hlog.FrontBytes(in.data)
	if err := in.need(front); err != nil || front == 0 {
		return false, pending(err)
	}
	// end begins with the seal. If that is read out of turn, the next block's index comes with it.
	end := in.peekFar(size-hlog.SealBytes, asks)
	if len(end) < hlog.SealBytes {
		if err := in.need(size); err != nil {
			return false, pending(err)
		}
		end = in.data[size-hlog.SealBytes:]
	}
	if !hlog.Sealed(in.data[:front], end) {
		return false, nil
	}
	s.enterStream(header)
	index, verdict := s.decoder.ReadIndex(in.data[:front]), blockVerdict{wanted: true, needed: true}
	if asks && index != nil {
		verdict = s.reading.verdictOnBlock(index)
	}
	if verdict.wanted && !verdict.needed && s.reading.Query.Outline != nil {
		s.reading.Query.Outline(index)
		verdict.wanted = false
	}
	if !verdict.wanted {
		in.skip(size, end[hlog.SealBytes:])
		return true, nil
	}
	if err := in.need(size); err != nil {
		return false, pending(err)
	}
	switch offset, block := in.offset, in.take(size); {
	case !hlog.Intact(block):
		s.skipped.blocks++
		s.note(fmt.Sprintf("block at offset %d: wrong checksum", offset))
	case asks && index != nil && s.reading.JobsAhead > 0 && in.file != nil && !verdict.surveyed:
		s.jobs.add(s.reading, block, index, verdict)
	default:
		s.decoder.Begin(block, index)
		s.inBlock = !verdict.lacksTerm(s.decoder.Slices(), s.reading.siteFinders, &s.reading.scratch)
	}
	return true, nil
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
