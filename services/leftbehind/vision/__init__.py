"""Pictures in, regions out. Nothing here touches a file, a socket or a neural network."""
