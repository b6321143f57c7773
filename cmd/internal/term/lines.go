package term

import (
	"context"
	"errors"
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

// line returns the next line: a terminal hands over one at each read, and nothing for Ctrl-D.
func (k *keyboard) line(ctx context.Context) (string, error) {
	text, err := k.read(ctx)
	return strings.TrimRight(text, "\r\n"), err
}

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
		return text, nil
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
	return strings.ReplaceAll(typed, "\r", "\n"), errors.Join(xterm.Restore(fd, state), ctx.Err())
}

// interactPlainly is the prompt where the cursor cannot be moved: a line is a message, unless it ends in a backslash.
func interactPlainly(ctx context.Context, o Options, start func(UI) (Session, error)) error {
	p := NewPrinter(o)
	session, err := start(p)
	p.Close()
	if err != nil {
		return err
	}
	for message := ""; ; {
		_, _ = io.WriteString(o.Err, oneLine(session.Status().Mode)+"> ")
		line, err := p.keys.line(ctx)
		if err != nil {
			return ctx.Err()
		}
		if head, more := strings.CutSuffix(line, `\`); more {
			message += head + "\n"
			continue
		}
		if message += line; strings.TrimSpace(message) != "" {
			turn, stop := signal.NotifyContext(ctx, os.Interrupt)
			err = session.Submit(turn, message)
			stop()
			p.Close()
		}
		if message = ""; errors.Is(err, io.EOF) {
			return nil
		}
	}
}
