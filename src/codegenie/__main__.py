from codegenie.cli.main import main

main()
