apiVersion: v2
name: facesr
description: One faithful, sharper still of each face in poor CCTV video, on Ray Serve and Triton
version: 0.6.0
appVersion: 0.6.0
kubeVersion: ">=1.28.0-0"
