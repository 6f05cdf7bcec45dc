int lanes(void) { return 8; }
