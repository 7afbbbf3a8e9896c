"""What every other package needs: errors, files, tables, pictures, parallel work, progress and groups."""
