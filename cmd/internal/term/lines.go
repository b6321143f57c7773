package term

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	xterm "golang.org/x/term"
)

// keyboard reads a terminal, and gives up when a context ends. It never reads unless asked to.
type keyboard struct {
	in      io.Reader
	pending chan string // a read that is under way, which outlives a cancelled wait
}

// read returns what the terminal hands over: a line, unless it is in raw mode, and nothing for Ctrl-D.
func (k *keyboard) read(ctx context.Context) (string, error) {
	if k.pending == nil {
		k.pending = make(chan string, 1)
		go func(done chan<- string) {
			buf := make([]byte, 64<<10)
			n, _ := k.in.Read(buf)
			done <- string(buf[:n])
		}(k.pending)
	}
	select {
	case text := <-k.pending:
		k.pending = nil
		if text == "" {
			return "", io.EOF
		}
		return newlines(text), nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// drain returns what has been typed, once the typing rests. Raw mode makes a terminal hand over an unfinished line too.
func (k *keyboard) drain(ctx context.Context) (typed string, err error) {
	fd := int(k.in.(*os.File).Fd())
	state, err := xterm.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	if k.pending != nil { // a cancelled question left it
		quiet, cancel := context.WithTimeout(ctx, typingPause)
		defer cancel()
		typed, err = k.read(quiet)
	}
	for rest := pasteGap; err == nil && hasInput(fd, rest); rest = typingPause {
		var text string
		text, err = k.read(ctx)
		typed += text
	}
	return typed, errors.Join(xterm.Restore(fd, state), ctx.Err())
}

// interactPlainly is the prompt where the cursor cannot be moved: a line is a message, unless it ends in a backslash.
func interactPlainly(ctx context.Context, o Options, start func(UI) (Session, error)) error {
	p := NewPrinter(o)
	session, err := start(p)
	p.Close()
	if err != nil {
		return err
	}
	var message string
	for !errors.Is(err, io.EOF) {
		fmt.Fprint(o.Err, oneLine(session.Status().Mode)+"> ")
		line, readErr := p.keys.read(ctx)
		if readErr != nil {
			return ctx.Err()
		}
		if head, more := strings.CutSuffix(line, "\\\n"); more {
			message += head + "\n"
			continue
		}
		if strings.TrimSpace(message+line) != "" {
			turn, stop := signal.NotifyContext(ctx, os.Interrupt)
			err = session.Submit(turn, message+strings.TrimSuffix(line, "\n"))
			stop()
			p.Close()
		}
		message = ""
	}
	return nil
}
