from explorer.evaluation.systems import EmbeddingFile as EmbeddingFile
