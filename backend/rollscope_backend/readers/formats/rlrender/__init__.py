"""The outputs of TorchRL's `rlrender`. One run is a group of files."""
