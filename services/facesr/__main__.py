from facesr.cli.main import main

main()
