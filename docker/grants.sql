-- All that fdt needs, and only on schemas whose names start with "fdt_".
GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, ALTER, DROP, CREATE VIEW, SHOW VIEW
    ON `fdt\_%`.* TO 'fdt'@'%';
