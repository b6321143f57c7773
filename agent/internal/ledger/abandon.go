package ledger

import "os"

// Abandon drops the watches that are open, so that nobody is blamed for what has changed since they began.
func (l *Ledger) Abandon() {
	for _, file := range l.list("", watchEnding) {
		_ = os.Remove(file) // one that stays is finished as usual
	}
}
