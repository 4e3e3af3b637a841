"""What goes into a key: code versions, and the state of local files and remote sources."""
