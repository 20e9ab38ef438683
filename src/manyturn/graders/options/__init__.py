"""Which of several known answers a reply gives: as a recalled fact, a label or a stance."""
