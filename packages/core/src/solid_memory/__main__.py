from solid_memory.cli.main import main

main()
