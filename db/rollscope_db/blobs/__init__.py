"""The blob store: images and video, addressed by the SHA-256 of their bytes."""
