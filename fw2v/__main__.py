from fw2v.cli import main

main()
