from drop7.cli import main

main()
