"""Materials, made-up pairs, losses and the training loop. Serving never imports this."""
