"""What people read: tables, pages and the console summary."""
