from fdt.cli.main import main

main(prog_name="fdt")
