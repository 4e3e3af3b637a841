"""What each rule runs: a function whose parameters are its settings, inputs and outputs."""
