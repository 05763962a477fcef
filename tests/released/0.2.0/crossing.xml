<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.1//EN' 'http://www.it.uu.se/research/group/darts/uppaal/flat-1_2.dtd'>
<nta>
	<declaration>const int TRACKS = 3;
const int NOTICE = 30;
typedef int[1, TRACKS] track_t;
chan approach, leave, lower, lift;</declaration>
	<template>
		<name>Train</name>
		<parameter>const track_t track</parameter>
		<declaration>clock x;</declaration>
		<location id="id0" x="-81" y="0">
			<name x="-91" y="-34">far</name>
		</location>
		<location id="id1" x="41" y="-70">
			<name x="31" y="-104">near</name>
			<label kind="invariant" x="31" y="-53">x &lt;= 50</label>
		</location>
		<location id="id2" x="41" y="70">
			<name x="31" y="36">crossing</name>
			<label kind="invariant" x="31" y="87">x &lt;= 60</label>
		</location>
		<init ref="id0"/>
		<transition>
			<source ref="id0"/>
			<target ref="id1"/>
			<label kind="synchronisation" x="-33" y="-23">approach!</label>
			<label kind="assignment" x="-33" y="-6">x = 0</label>
		</transition>
		<transition>
			<source ref="id1"/>
			<target ref="id2"/>
			<label kind="guard" x="49" y="-23">x &gt;= NOTICE</label>
		</transition>
		<transition>
			<source ref="id2"/>
			<target ref="id0"/>
			<label kind="synchronisation" x="8" y="47">leave!</label>
		</transition>
	</template>
	<template>
		<name>Controller</name>
		<declaration>clock z;
int[0, TRACKS] trains;</declaration>
		<location id="id3" x="-108" y="0">
			<name x="-118" y="-34">waiting</name>
		</location>
		<location id="id4" x="0" y="-108">
			<name x="-10" y="-142">warned</name>
			<label kind="invariant" x="-10" y="-91">z &lt;= 5</label>
		</location>
		<location id="id5" x="108" y="0">
			<name x="98" y="-34">holding</name>
		</location>
		<location id="id6" x="0" y="108">
			<name x="-10" y="74">releasing</name>
			<label kind="invariant" x="-10" y="125">z &lt;= 5</label>
		</location>
		<init ref="id3"/>
		<transition>
			<source ref="id3"/>
			<target ref="id4"/>
			<label kind="synchronisation" x="-64" y="-36">approach?</label>
			<label kind="assignment" x="-64" y="-19">trains++, z = 0</label>
		</transition>
		<transition>
			<source ref="id4"/>
			<target ref="id4"/>
			<label kind="synchronisation" x="8" y="-108">approach?</label>
			<label kind="assignment" x="8" y="-91">trains++</label>
		</transition>
		<transition>
			<source ref="id4"/>
			<target ref="id5"/>
			<label kind="synchronisation" x="44" y="-72">lower!</label>
		</transition>
		<transition>
			<source ref="id5"/>
			<target ref="id5"/>
			<label kind="synchronisation" x="116" y="0">approach?</label>
			<label kind="assignment" x="116" y="17">trains++</label>
		</transition>
		<transition>
			<source ref="id5"/>
			<target ref="id5"/>
			<label kind="guard" x="116" y="0">trains &gt; 1</label>
			<label kind="synchronisation" x="116" y="17">leave?</label>
			<label kind="assignment" x="116" y="34">trains--</label>
		</transition>
		<transition>
			<source ref="id5"/>
			<target ref="id6"/>
			<label kind="guard" x="80" y="36">trains == 1</label>
			<label kind="synchronisation" x="80" y="53">leave?</label>
			<label kind="assignment" x="80" y="70">trains--, z = 0</label>
		</transition>
		<transition>
			<source ref="id6"/>
			<target ref="id3"/>
			<label kind="synchronisation" x="-28" y="72">lift!</label>
		</transition>
		<transition>
			<source ref="id6"/>
			<target ref="id5"/>
			<label kind="synchronisation" x="44" y="72">approach?</label>
			<label kind="assignment" x="44" y="89">trains++</label>
		</transition>
	</template>
	<template>
		<name>Gate</name>
		<declaration>clock y;</declaration>
		<location id="id7" x="-108" y="0">
			<name x="-118" y="-34">open</name>
		</location>
		<location id="id8" x="0" y="-108">
			<name x="-10" y="-142">closing</name>
			<label kind="invariant" x="-10" y="-91">y &lt;= 20</label>
		</location>
		<location id="id9" x="108" y="0">
			<name x="98" y="-34">closed</name>
		</location>
		<location id="id10" x="0" y="108">
			<name x="-10" y="74">opening</name>
			<label kind="invariant" x="-10" y="125">y &lt;= 20</label>
		</location>
		<init ref="id7"/>
		<transition>
			<source ref="id7"/>
			<target ref="id8"/>
			<label kind="synchronisation" x="-64" y="-36">lower?</label>
			<label kind="assignment" x="-64" y="-19">y = 0</label>
		</transition>
		<transition>
			<source ref="id8"/>
			<target ref="id9"/>
			<label kind="guard" x="44" y="-72">y &gt;= 10</label>
		</transition>
		<transition>
			<source ref="id9"/>
			<target ref="id10"/>
			<label kind="synchronisation" x="80" y="36">lift?</label>
			<label kind="assignment" x="80" y="53">y = 0</label>
		</transition>
		<transition>
			<source ref="id10"/>
			<target ref="id7"/>
			<label kind="guard" x="-28" y="72">y &gt;= 10</label>
		</transition>
		<transition>
			<source ref="id10"/>
			<target ref="id8"/>
			<label kind="synchronisation" x="8" y="36">lower?</label>
			<label kind="assignment" x="8" y="53">y = 0</label>
		</transition>
	</template>
	<system>system Train, Controller, Gate;</system>
	<queries>
		<query>
			<formula>A[] forall (i : track_t) Train(i).crossing imply Gate.closed</formula>
			<comment>gate-is-down-for-every-train</comment>
		</query>
		<query>
			<formula>E&lt;&gt; Train(1).crossing</formula>
			<comment>train-gets-through</comment>
		</query>
		<query>
			<formula>A[] !deadlock</formula>
			<comment>keeps-running</comment>
		</query>
	</queries>
</nta>
