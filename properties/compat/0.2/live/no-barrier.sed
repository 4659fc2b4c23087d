/no field is newer/d
