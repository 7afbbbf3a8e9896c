from explorer.evaluation.systems import ScoreFile as ScoreFile
