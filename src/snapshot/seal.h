/* Encrypting a snapshot's content. Private to src/snapshot. */
#ifndef STATEFIX_SNAPSHOT_SEAL_H
#define STATEFIX_SNAPSHOT_SEAL_H

#include "base/arena.h"

#define SEAL_SALT_SIZE 16

/*
 * Making a key from a passphrase and a salt is slow on purpose, so each is made once in a process.
 * Give the same salt, of SEAL_SALT_SIZE bytes, to all that will be opened together.
 */
int seal_content(struct arena *arena, const char *passphrase, const char *salt, struct bytes clear,
                 struct bytes *sealed, struct error *err);
int unseal_content(struct arena *arena, const char *passphrase, struct bytes sealed,
                   struct bytes *clear, struct error *err);

#endif
