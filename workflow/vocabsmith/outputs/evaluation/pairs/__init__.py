"""`evaluate.pairs`: the user's own similarity or retrieval figure, before and after."""
