from manyturn.cli.main import main

main()
