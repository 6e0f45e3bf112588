from spoofkit.cli import main

main()
