"""What the stemmer does not know about English: the words that say nothing, and irregular forms."""

_STOP_WORDS = """
a about after again all also am an and any are aren as at be because been before being between both but by can could
couldn did didn do does doesn doing don during each for from had hadn has hasn have haven having he her here hers
herself him himself his how i if in into is isn it its itself just ll m me might must my myself nor of on or our ours
ourselves re s shall she should shouldn so some such t than that the their theirs them themselves then there these
they this those to too until us ve very was wasn we were weren what when where which while who whom whose why will
with would wouldn you your yours yourself
"""

_IRREGULAR = """
become:became begin:began,begun blow:blew,blown break:broke,broken bring:brought build:built buy:bought catch:caught
child:children choose:chose,chosen come:came deal:dealt draw:drew,drawn drink:drank,drunk drive:drove,driven
eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found fly:flew,flown foot:feet
forget:forgot,forgotten freeze:froze,frozen get:got,gotten give:gave,given go:went,gone,goes grow:grew,grown hang:hung
hear:heard hide:hid,hidden hold:held index:indices keep:kept know:knew,known lead:led learn:learnt lend:lent lose:lost
make:made man:men mean:meant meet:met mouse:mice overwrite:overwrote,overwritten pay:paid person:people
rebuild:rebuilt rerun:reran rewrite:rewrote,rewritten ride:rode,ridden run:ran say:said see:saw,seen sell:sold
send:sent shoot:shot show:shown sing:sang,sung sit:sat sleep:slept speak:spoke,spoken spend:spent stand:stood
steal:stole,stolen swim:swam take:took,taken teach:taught tell:told think:thought throw:threw,thrown tooth:teeth
understand:understood wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written
fail:failure,failures lint:linter,linters
"""

STOP_WORDS = frozenset(_STOP_WORDS.split())
IRREGULAR = {
    form: base for entry in _IRREGULAR.split() for base, forms in [entry.split(":")] for form in forms.split(",")
}
