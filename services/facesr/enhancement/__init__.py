"""`facesr enhance`: enhances the faces in a video with RTFVE."""
