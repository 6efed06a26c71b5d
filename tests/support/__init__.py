"""What the tests of the services share: real servers, and ways to wait for them."""
