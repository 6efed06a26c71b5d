"""The lost-and-found pages for staff, and the page on which a passenger answers."""
