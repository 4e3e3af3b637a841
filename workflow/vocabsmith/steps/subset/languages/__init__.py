"""`subset.languages`: public word frequencies, beside a corpus or in place of one."""
