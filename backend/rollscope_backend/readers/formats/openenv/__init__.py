"""Logs of OpenEnv environments, and of the negotiation server that is modelled on them."""
