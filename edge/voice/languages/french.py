"""French. It has not been tested with its speech model."""

from edge.commands import Command
from edge.voice.languages.language import Language, split_words

COMMON_WORDS = """
de la le et les des en un du une que est pour qui dans a par plus pas au sur ne se ce il sont avec
ou son aux elle nous comme mais on ses cette je tu vous ils elles leur tout tous été être avoir
fait faire dit dire peut bien sans même aussi deux trois entre après avant très encore où si lui y
dont alors sous depuis autre autres temps jour an ans homme femme enfant monde vie main chose
maison porte eau tête oui moi toi mon ma mes ton ta notre votre quand comment pourquoi parce rien
jamais toujours demain hier aujourd'hui peu trop beaucoup petit grand bon beau nouveau premier
aller venir voir savoir vouloir prendre donner parler mettre passer rester suis es sommes ont
était avait va vais veux faut ça c'est j'ai voilà là chez vers contre pendant stock sport top trop
arrive après prête fête robe robert rabot repos gros
"""

FRENCH = Language(
    model_name="vosk-model-small-fr-0.22",
    model_sha256="cabf6180e177eb9b3a9a9d43a437bd5e549f3a7d09525e5d69a3fed787be12ad",
    default_name="robot",
    instructions={
        Command.GO: "va là-bas",
        Command.COME: "viens ici",
        Command.FOLLOW: "suis moi",
        Command.BACK: "fais demi-tour",
        Command.WATCH: "regarde mon lancer",
        Command.ASSIST: "aide moi",
        Command.LEFT: "un peu à gauche",
        Command.RIGHT: "un peu à droite",
        Command.CLOSER: "un peu plus près",
        Command.FURTHER: "un peu plus loin",
        Command.STOP: "stop",
    },
    stop_words=split_words("stop arrête arrêtez halte"),
    opening_words=split_words("hé salut bonjour ok allez maintenant"),
    inner_words=(),
    closing_phrases=("s'il te plaît", "s'il vous plaît", "merci", "maintenant"),
    cancel_phrases=("non", "attends", "annule", "pas", "laisse tomber"),
    negations=("ne", "pas"),
    determiners=split_words("le un ce mon ton son notre votre quel du au"),
    common_words=split_words(COMMON_WORDS),
)
