package cluster

// ConsoleOptions configure the web console.
type ConsoleOptions struct{}

type consolePort struct{}

func (r *replica) bindConsole(*closers) (*consolePort, error) { return nil, nil }

func (r *replica) serveConsole(*consolePort, func(func())) {}
