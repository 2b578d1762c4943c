/* What a target's folder holds. docs/formats.md describes each. */
#pragma once

#define METADATA_FOLDER "metadata"
#define JOURNAL_FILE METADATA_FOLDER "/journal"
#define OBJECTS_FOLDER "objects"
#define BALLAST_FILE "ballast"

/* Once the database has proved damaged: says how, and keeps it closed. */
#define DAMAGE_FILE "damaged"

/* What is of no more use to Weft, but may be to someone. */
#define SET_ASIDE_FOLDER "set-aside"
