package term

import (
	"cmp"
	"context"
	"os"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	xterm "github.com/charmbracelet/x/term"
)

// These have a terminal mark a paste, and tell Shift+Enter from Enter.
const (
	modesOn  = ansi.SetModeBracketedPaste + ansi.SetModifyOtherKeys2 + "\x1b[>1u"
	modesOff = ansi.ResetModeBracketedPaste + ansi.ResetModifyOtherKeys + "\x1b[<u"
)

// keyboard is a terminal that hands over each key, and echoes none.
type keyboard struct{ stop func() }

// listen takes the keyboard. What has been typed already arrives too, even an unfinished line.
func (c *Console) listen() {
	in := c.o.In.(*os.File)
	var state *xterm.State
	reader, err := uv.NewCancelReader(in)
	if err == nil {
		state, err = makeRaw(in.Fd())
	}
	if err != nil {
		c.end(err)
		return
	}
	c.control(modesOn)
	events := make(chan uv.Event, 256)
	k := &keyboard{stop: func() {
		for open := reader.Cancel(); open; { // a read left waiting would take keys from whoever reads next
			_, open = <-events
		}
		_, _ = reader.Close(), xterm.Restore(in.Fd(), state) // they fail only if the terminal has gone
	}}
	c.keyboard, c.draft = k, cmp.Or(c.draft, newInput())
	go func() {
		_ = uv.NewTerminalReader(reader, os.Getenv("TERM")).StreamEvents(context.Background(), events)
		close(events)
	}()
	go func() {
		burst := "" // text that came faster than the text area takes keys, which it takes quickly as a paste
		for event := range events {
			if key, _ := event.(uv.KeyPressEvent); key.Text != "" && len(events) > 0 {
				burst += key.Text
				continue
			}
			c.with(func() {
				c.input(uv.PasteEvent{Content: burst})
				c.input(event)
			})
			burst = ""
		}
		c.with(func() {
			if c.keyboard == k { // it was not released, so the terminal has gone
				c.end(context.Canceled)
			}
		})
	}()
}

func (c *Console) release() {
	if c.keyboard != nil {
		c.control(modesOff)
		c.display.flush()
		c.keyboard.stop()
		c.keyboard = nil
	}
}

// rescue gives the keyboard back before a panic ends the program.
func (c *Console) rescue() {
	if fault := recover(); fault != nil {
		c.release()
		panic(fault)
	}
}

// control sends a sequence to a terminal that takes them.
func (c *Console) control(sequence string) {
	if isScreen(c.display.w) {
		c.display.print(c.display.w, sequence)
	}
}
