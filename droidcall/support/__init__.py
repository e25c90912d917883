"""What any program needs: errors, files, JSON text, messages and progress."""
