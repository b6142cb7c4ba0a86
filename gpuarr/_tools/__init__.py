"""For people at a prompt: explain, profile, help, and notebooks' display and magics."""
