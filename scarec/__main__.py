from scarec.cli.main import main

main()
