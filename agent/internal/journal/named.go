package journal

// Named is New with an id that the caller chooses.
func Named(dir, id string) *Log { return logOf(dir, id) }
